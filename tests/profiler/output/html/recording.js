// A real recording of a C++ program.
'use strict';

const path = require('path');
const {clearfiber, once, run} = require('./page');

// Returns the recording's name. It is made once for both browsers.
const recorded = once(() => {
    run(process.env.CXX || 'g++', '-std=c++17', '-O2', '-g', '-pthread', path.join(__dirname, 'server.cc'), '-o', 'server');
    clearfiber('record', '--frequency', '4000', '-o', 'server.data', '--', './server');
    return 'server.data';
});

module.exports = {recorded};
