// A past decision.

import { start } from "./screen.js";

start();
