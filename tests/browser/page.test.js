// One process runs every suite, so that Chromium starts once.

import "./suites/report.js";
import "./suites/list.js";
import "./suites/place.js";
import "./suites/pod.js";
import "./suites/causes.js";
import "./suites/chart.js";
import "./suites/reading.js";
import "./suites/workload.js";
import "./suites/old-pods.js";
import "./suites/live.js";
import "./suites/hub.js";
import "./suites/text.js";
