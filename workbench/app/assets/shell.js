// On every page, and mounted anew whenever the visitor moves on. Mounting also opens the outbox,
// which then sends what an earlier visit left.

export default function mount(root) {
  root.closest("[data-testid=stMain]").scrollTo(0, 0);
}
