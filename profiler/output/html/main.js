// Runs last, when every part has added its hooks.
/* global followAddress, offerKeys, offerPanels */
'use strict';

offerPanels();
offerKeys();
followAddress();
