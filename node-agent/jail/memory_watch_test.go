package main

import (
	"testing"
	"time"
)

func TestAnAlarmRepeatsOnlyWhileMemoryGrowsOrStays(t *testing.T) {
	const limit, mb = 100 << 20, 1 << 20
	start, a := time.Now(), alarm{limit: limit}
	for _, step := range []struct {
		why    string
		atMs   time.Duration
		usedMb int64
		due    bool
	}{
		{"at the limit", 0, 100, false},
		{"over it", 10, 101, true},
		{"a little more", 20, 110, false},
		{"much more", 30, 200, true},
		{"being freed, slowly", 1500, 190, false},
		{"still being freed", 3000, 150, false},
		{"not freed for a moment", 3500, 150, false},
		{"not freed for a second", 4000, 150, true},
		{"under it", 4100, 50, false},
		{"over it again", 4110, 101, true},
	} {
		if due := a.isDue(step.usedMb*mb, start.Add(step.atMs*time.Millisecond)); due != step.due {
			t.Errorf("%s: due is %v", step.why, due)
		}
	}
}
