// The comparison page.

import { startPage } from "../lib/shell.js";
import { functionsView, operatorsView } from "./causes.js";
import { comparison } from "./comparison.js";
import { flameView } from "./flame-view.js";
import { verdictView } from "./verdict-view.js";

startPage({
  title: comparison.title,
  subtitle: comparison.word,
  views: [verdictView, flameView, operatorsView, functionsView],
});
