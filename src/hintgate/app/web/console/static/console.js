import "./forms.js";
import "./keys.js";
import "./preview.js";
import "./quotes.js";
