import type { AnyWidget } from "@anywidget/types";
import { render } from "preact";
import { Session, SessionContext } from "./session";
import { App } from "./ui/App";
import { drawPictureFirst } from "./ui/pictureFirst";
import "./styles/base.css";
import "./styles/stage.css";
import "./styles/timeline.css";
import "./styles/inspector.css";

const widget: AnyWidget = () => {
  let session: Session;
  return {
    initialize({ model }) {
      const lifetime = new AbortController();
      session = new Session(model, lifetime.signal);
      drawPictureFirst(session, lifetime.signal);
      return () => lifetime.abort();
    },
    render({ el }) {
      render(
        <SessionContext.Provider value={session}>
          <App />
        </SessionContext.Provider>,
        el,
      );
      return () => render(null, el);
    },
  };
};

export default widget;
