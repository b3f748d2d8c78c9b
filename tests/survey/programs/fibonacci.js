// Computes for the number of CPU seconds given.
'use strict';

function fibonacci(n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

while (process.cpuUsage().user < 1e6 * Number(process.argv[2])) {
    fibonacci(32);
}
