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
  let views = 0;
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
      views++;
      return () => {
        render(null, el);
        // Rerunning a cell removes the view and leaves the model, which must not keep its frames.
        if (--views === 0) session.stream.clear();
      };
    },
  };
};

export default widget;
