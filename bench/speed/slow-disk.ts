import { execFileSync } from "node:child_process";
import { join } from "node:path";

/** The environment in which a process's every flush takes this much longer. It needs Linux and a C compiler. */
export function slowDisk(folder: string, delayMs: number): NodeJS.ProcessEnv {
  const slowed = (name: string): string =>
    `int ${name}(int file) { usleep(${delayMs * 1000}); return syscall(SYS_${name}, file); }`;
  const input = ["#include <sys/syscall.h>", "#include <unistd.h>", slowed("fsync"), slowed("fdatasync")].join("\n");
  const library = join(folder, "slow-disk.so");
  execFileSync("cc", ["-shared", "-fPIC", "-x", "c", "-o", library, "-"], { input });
  return { ...process.env, LD_PRELOAD: library };
}
