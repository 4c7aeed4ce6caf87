// Adding a cell to the notebook. Only JupyterLab and Notebook 7 let a widget do that.
import type { AnyModel } from "@anywidget/types";

interface Notebook {
  cells: unknown[];
  insertCell(index: number, cell: { cell_type: "code"; source: string }): unknown;
}

interface Manager {
  context?: { model?: { readOnly?: boolean; sharedModel?: Notebook } };
}

export function notebookOf(model: AnyModel): Notebook | undefined {
  try {
    const document = (model.widget_manager as Manager | undefined)?.context?.model;
    return document?.sharedModel?.insertCell && !document.readOnly
      ? document.sharedModel
      : undefined;
  } catch {
    return undefined; // marimo's manager throws at whatever it is asked
  }
}

/** Below the cell that shows `element`, or at the end. */
export function addCell(notebook: Notebook, element: Element | null, source: string) {
  const index = element?.closest<HTMLElement>(".jp-Cell")?.dataset.windowedListIndex;
  notebook.insertCell(index ? Number(index) + 1 : notebook.cells.length, {
    cell_type: "code",
    source,
  });
}
