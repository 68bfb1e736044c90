// One file of rp2350js 2.0.1, from the folder that STOPLINE_RP2350JS names.
const path = require("node:path");

module.exports = (name) => require(path.resolve(process.env.STOPLINE_RP2350JS, "dist/cjs", name));
