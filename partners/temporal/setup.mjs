// Installs the checkout's packages and Temporal's, if they are missing.
import { installBeside } from "../install.mjs";

installBeside(import.meta.url);
