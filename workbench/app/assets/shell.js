// On every page. Mounting anything opens the outbox, which then sends what an earlier visit left.

export default function mount() {}
