// Installs the checkout's packages, the reference servers and the conformance suite, if they are missing.
import { installBeside } from "../install.mjs";

installBeside(import.meta.url);
