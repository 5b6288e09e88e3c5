"use strict";
// A shim takes its folder off PATH to find the real program.
const folder = require("node:path").dirname(__dirname);
process.env.PATH &&= process.env.PATH.replaceAll(`${folder}/no-shims`, `${folder}/shims`);
