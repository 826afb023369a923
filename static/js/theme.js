// Applies the choice of light or dark. Django's admin keeps its own under the same key, so the two agree.
try {
  document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "auto";
} catch {
  // Storage is turned off, so the system's choice stands.
}
