package main

import (
	"os"
	"testing"
)

func TestAProgramsNameCannotPassForItsState(t *testing.T) {
	const rest = " 1 7 7 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 5 4096 33 0"
	for _, name := range []string{"sh", "a b", ") Z 1 (", "x\n)"} {
		if got := parseTask(7, "7 ("+name+") S"+rest); got != (task{7, 'S', 33}) {
			t.Errorf("%q: got %+v", name, got)
		}
	}
	if own := readTask(os.Getpid()); own.hasEnded() || own.residentPages == 0 || !parseTask(7, "").hasEnded() {
		t.Errorf("this process reads as %+v", own)
	}
}
