#!/bin/bash
# shellcheck disable=SC2016 # It is awk.
adder '{ sum += $1 } END { print sum }' numbers >sum
