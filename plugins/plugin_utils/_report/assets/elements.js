// The page's data and its building blocks. Text enters the page only as text nodes, never as markup.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const hosts = data.hosts;
const shared = data.shared;
const byId = (id) => document.getElementById(id);

// Returns the text with control characters and direction overrides escaped, as in the terminal.
function printable(text) {
  return String(text).replace(/[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g, (character) => {
    const code = character.charCodeAt(0);
    return code < 256 ? `\\x${code.toString(16).padStart(2, "0")}` : `\\u${code.toString(16)}`;
  });
}

// Sets a node's attributes and adds its children. Children that are null, undefined or false are left out.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false) node.append(child instanceof Node ? child : printable(child));
  }
  return node;
}

function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function badge(text) {
  return text && html("span", { class: `badge ${text.replaceAll(" ", "_")}` }, text);
}

// Returns a code with break points between its words, so that it can wrap in a narrow column.
function breakable(code) {
  return code?.match(/[^_]+_*|_+/g)?.map((word, index) => [index > 0 && html("wbr"), word]);
}

function figure(value, decimals = 0) {
  return value?.toLocaleString("en-US", { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
}

function nanoseconds(value) {
  return value == null ? null : `${figure(value, value < 100 ? 1 : 0)} ns`;
}

function cores(value) {
  return value == null ? null : value < 0.001 ? "<0.001" : figure(value, 3);
}

function hostCount(number) {
  return `${figure(number)} ${number === 1 ? "host" : "hosts"}`;
}

// Describes a host before or after a rollout.
function moment(state) {
  return state && `${state.current ?? "unknown"}, ${nanoseconds(state.read_ns) ?? state.verdict}`;
}
