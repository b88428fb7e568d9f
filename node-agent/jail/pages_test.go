package main

import (
	"bytes"
	"math/rand"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
)

const testPages = 2000

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mapPrivately(t *testing.T, path string) []byte {
	file, err := os.Open(path)
	check(t, err)
	defer file.Close()
	memory, err := syscall.Mmap(int(file.Fd()), 0, testPages*pageBytes, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE)
	check(t, err)
	return memory
}

func TestChangedPagesAreAllThatIsSavedAndTheyComeBack(t *testing.T) {
	pid := strconv.Itoa(os.Getpid())
	for seed := range int64(20) {
		random, dir := rand.New(rand.NewSource(seed)), t.TempDir()
		base, pages, merged := filepath.Join(dir, "base"), filepath.Join(dir, "pages"), filepath.Join(dir, "merged")
		content := make([]byte, testPages*pageBytes)
		for range 300 {
			content[random.Intn(len(content))] = 1
		}
		check(t, os.WriteFile(base, content, 0o600))

		memory, changed := mapPrivately(t, base), map[int]bool{}
		for range seed * seed * 5 {
			page := random.Intn(testPages)
			changed[page] = true
			// Some become all zeros, which must still hide what the base has there.
			clear(memory[page*pageBytes:][:pageBytes])
			memory[page*pageBytes] = byte(random.Intn(2))
		}
		wanted := bytes.Clone(memory)
		check(t, savePages(pid, base, pages))
		check(t, syscall.Munmap(memory))
		if saved, _ := os.ReadFile(pages); len(saved) < len(changed)*pageBytes || len(saved) > len(changed)*(pageBytes+12) {
			t.Fatalf("seed %d: %d bytes were saved for %d pages", seed, len(saved), len(changed))
		}

		memory = mapPrivately(t, base)
		check(t, loadPages(pid, base, pages))
		check(t, mergePages(base, pages, merged))
		if whole, _ := os.ReadFile(merged); !bytes.Equal(memory, wanted) || !bytes.Equal(whole, wanted) {
			t.Fatalf("seed %d: the memory came back changed", seed)
		}
		check(t, syscall.Munmap(memory))
	}
}

func TestDamagedPagesStayWithinTheMemory(t *testing.T) {
	var sound bytes.Buffer
	check(t, batch{[]pageRun{{1, 2}, {7, 1}}, make([]byte, 3*pageBytes)}.writeTo(&sound))
	random, refused := rand.New(rand.NewSource(1)), 0
	for range 2000 {
		damaged := bytes.Clone(sound.Bytes())
		damaged[random.Intn(20)] = byte(random.Intn(256))
		err := eachBatch(bytes.NewReader(damaged), 8*pageBytes, func(b batch) error {
			for _, run := range b.runs {
				if int64(run.First)+int64(run.Count) > 8 {
					t.Fatalf("%v is outside the memory", run)
				}
			}
			return nil
		})
		if err != nil {
			refused++
		}
	}
	if refused < 1500 {
		t.Fatalf("only %d were refused", refused)
	}
}

func TestAMergedFileMappedInTwoPiecesIsSavedOverItsBase(t *testing.T) {
	pid, dir := strconv.Itoa(os.Getpid()), t.TempDir()
	path := func(name string) string { return filepath.Join(dir, name) }
	check(t, os.WriteFile(path("base"), make([]byte, testPages*pageBytes), 0o600))
	first := mapPrivately(t, path("base"))
	first[7*pageBytes] = 1
	check(t, savePages(pid, path("base"), path("earlier")))
	check(t, mergePages(path("base"), path("earlier"), path("merged")))

	file, err := os.Open(path("merged"))
	check(t, err)
	defer file.Close()
	const half = testPages / 2 * pageBytes
	var pieces [][]byte
	for _, offset := range []int64{0, half} {
		piece, err := syscall.Mmap(int(file.Fd()), offset, half, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE)
		check(t, err)
		pieces = append(pieces, piece)
	}
	// One run, with a page in each.
	pieces[0][half-1], pieces[1][0] = 2, 3
	check(t, savePages(pid, path("merged"), path("pages"), path("earlier")))
	check(t, mergePages(path("base"), path("pages"), path("result")))
	if result, _ := os.ReadFile(path("result")); !bytes.Equal(result, bytes.Join(pieces, nil)) {
		t.Fatal("the memory didn't come back")
	}
}
