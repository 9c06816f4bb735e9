package cart

import "testing"

func TestSum(t *testing.T) {
	sum := 2 + 3
	t.Log(sum)
}
