import { QueryClientProvider } from "@tanstack/react-query";
import "countersign/react/styles.css";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { queryClient } from "./api/queries.ts";
import { App } from "./shell/app.tsx";
import { keepFocusNearby } from "./shell/focus.ts";
import "./styles/base.css";
import "./styles/controls.css";
import "./styles/parts.css";
import "./styles/shell.css";
import "./styles/approvals.css";
import "./styles/activity.css";
import "./styles/overview.css";
import "./styles/playground.css";
import "./styles/standing.css";

keepFocusNearby();

createRoot(document.getElementById("root") as HTMLElement).render(
  <StrictMode>
    <QueryClientProvider client={queryClient}>
      <App />
    </QueryClientProvider>
  </StrictMode>,
);
