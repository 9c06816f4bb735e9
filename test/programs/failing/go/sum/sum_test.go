package sum

import "testing"

func check(t *testing.T, got, want int) {
	t.Helper()
	if got != want {
		t.Fatalf("got %d, want %d", got, want)
	}
}

func TestPasses(t *testing.T) {
	t.Log("got 1, want 1")
}

func TestParts(t *testing.T) {
	t.Run("small", func(t *testing.T) {
		count := 5
		check(t, count, 6)
	})
}

func TestPlain(t *testing.T) {
	t.Error("no good")
	t.FailNow()
}

func TestSilent(t *testing.T) {
	t.FailNow()
}

func TestPanics(t *testing.T) {
	var stock map[string]int
	stock["tea"] = 1
}
