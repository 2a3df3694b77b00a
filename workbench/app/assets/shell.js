// On every page, and mounted anew whenever the visitor moves on. Mounting also opens the outbox,
// which then sends what an earlier visit left.

// A double click is one press. Its second half would act again, or on what took the button's place.
document.addEventListener(
  "click",
  (event) => {
    const repeatable = "[class*=st-key-pager-], [data-testid=stNumberInput]";
    if (event.detail < 2 || !event.target.closest("button") || event.target.closest(repeatable))
      return;
    event.preventDefault();
    event.stopPropagation();
  },
  true,
);

// A tab whose session has ended meanwhile shows nothing more.
addEventListener("focus", async () => {
  const response = await fetch(import.meta.url, { method: "HEAD" }).catch(() => null);
  if (response?.status === 401) location.reload();
});

export default function mount(root) {
  root.closest("[data-testid=stMain]").scrollTo(0, 0);
}
