package main

import "testing"

func TestFirstKeepsAllowedCPUsFromTheCurrentOneOnwards(t *testing.T) {
	allowed := cpuMask{0b1011, 0b1}
	for _, c := range []struct {
		count, from int
		want        cpuMask
	}{{2, 0, cpuMask{0b11}}, {2, 2, cpuMask{0b1000, 0b1}}, {2, 64, cpuMask{0b1, 0b1}}, {9, 1, allowed}} {
		if got := allowed.first(c.count, c.from); got != c.want {
			t.Errorf("%d from %d: got %b", c.count, c.from, got[:2])
		}
	}
}
