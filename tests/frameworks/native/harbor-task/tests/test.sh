#!/bin/bash
# The task allows no internet, so this also checks that a host is out of reach.
if [[ $(</app/sum) == 42 ]] && ! curl -sf http://a.test/; then echo 1; else echo 0; fi >/logs/verifier/reward.txt
