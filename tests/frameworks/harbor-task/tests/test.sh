#!/bin/bash
if [[ $(</app/sum) == 42 ]]; then echo 1; else echo 0; fi >/logs/verifier/reward.txt
