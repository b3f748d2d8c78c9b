// An HTTP server on the loopback port given, which does some work for each request.
'use strict';

const http = require('http');

function fibonacci(n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

http.createServer((request, response) => response.end(`${fibonacci(22)}\n`))
    .listen(Number(process.argv[2]), '127.0.0.1');
