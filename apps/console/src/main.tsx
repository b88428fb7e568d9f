import { QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import { Router } from "wouter";
import { App } from "./app.tsx";
import { queries } from "./load.ts";
import "./styles.css";

// After an upgrade, the gateway no longer has the files that this page would ask for.
window.addEventListener("vite:preloadError", () => navigator.onLine && fetch("/healthz").then(() => location.reload()));

createRoot(document.getElementById("root") ?? document.body).render(
  <QueryClientProvider client={queries}>
    <Router base="/console">
      <App />
    </Router>
  </QueryClientProvider>,
);
