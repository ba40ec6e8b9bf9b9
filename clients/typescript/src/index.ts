export * from "./client.js";
export * from "./definitions.js";
export * from "./types.js";
