// A page is a function that returns a tree. `patch` changes only what differs from the last one, so a refresh leaves
// focus, selection and scroll alone. Strings become text nodes: nothing here parses markup.

type Listener = (event: never) => void;
export type Attributes = Record<string, string | number | boolean | null | undefined | Listener>;
export type Child = Tree | string | number | false | null | undefined | Child[];

export interface Tree {
  tag: string;
  attributes: Attributes;
  children: Child[];
}

/** The attribute `key` gives an item of a list its identity, and `onclick` and its like are listeners. */
export function tag(name: string, attributes: Attributes = {}, ...children: Child[]): Tree {
  return { tag: name, attributes, children };
}

const svgNamespace = "http://www.w3.org/2000/svg";
// Once a user has touched a control, these attributes no longer reach it.
const properties = new Set(["value", "checked", "selected"]);
const childrenOf = new WeakMap<Element, Map<string, ChildNode>>();
const treeOf = new WeakMap<Element, Tree>();

export function patch(parent: Element, children: Child[]): void {
  const wanted = identify(children, "", new Map());
  const nodes = childrenOf.get(parent) ?? new Map<string, ChildNode>();
  childrenOf.set(parent, nodes);
  for (const [identity, node] of nodes) {
    if (wanted.has(identity)) continue;
    node.remove();
    nodes.delete(identity);
  }
  let next = parent.firstChild;
  for (const [identity, child] of wanted) {
    const node = nodes.get(identity) ?? create(parent, child);
    nodes.set(identity, node);
    update(node, child);
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

// An absent child keeps its place in the count, so that its siblings stay the same nodes when it appears.
function identify(children: Child[], path: string, found: Map<string, Tree | string>): Map<string, Tree | string> {
  children.forEach((child, index) => {
    if (child === false || child === null || child === undefined) return;
    if (Array.isArray(child)) identify(child, `${path}${index}.`, found);
    else if (typeof child !== "object") found.set(`${path}${index}`, String(child));
    else {
      const keyed = `${path}<${child.tag}>${String(child.attributes.key)}`;
      found.set("key" in child.attributes && !found.has(keyed) ? keyed : `${path}${index}<${child.tag}>`, child);
    }
  });
  return found;
}

function create(parent: Element, child: Tree | string): ChildNode {
  if (typeof child === "string") return document.createTextNode(child);
  const drawn = child.tag === "svg" || parent.namespaceURI === svgNamespace;
  return drawn ? document.createElementNS(svgNamespace, child.tag) : document.createElement(child.tag);
}

function update(node: ChildNode, child: Tree | string): void {
  if (typeof child === "string") {
    if (node.nodeValue !== child) node.nodeValue = child;
    return;
  }
  const element = node as HTMLElement | SVGElement;
  if (treeOf.get(element) === child) return;
  const before = treeOf.get(element)?.attributes ?? {};
  treeOf.set(element, child);
  for (const name of Object.keys({ ...before, ...child.attributes })) {
    if (name !== "key" && before[name] !== child.attributes[name]) assign(element, name, child.attributes[name]);
  }
  patch(element, child.children);
}

function assign(element: HTMLElement | SVGElement, name: string, value: Attributes[string]): void {
  if (name.startsWith("on")) Reflect.set(element, name, value ?? null);
  // The content security policy forbids the attribute, and allows this.
  else if (name === "style") element.style.cssText = String(value ?? "");
  else if (properties.has(name)) Reflect.set(element, name, value ?? "");
  else if (value === null || value === undefined || value === false) element.removeAttribute(name);
  else element.setAttribute(name, value === true && !name.startsWith("aria-") ? "" : String(value));
}
