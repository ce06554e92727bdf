package delta

import (
	"fmt"
	"testing"
)

func TestAKeyFilterForgetsNoKeyAsItGrows(t *testing.T) {
	const keys = 50_000
	filter := NewKeyFilter()
	defer filter.Close()
	for i := range keys {
		filter.add(fmt.Append(nil, "in", i))
	}
	ruledOut := 0
	for i := range keys {
		if filter.lacks(fmt.Append(nil, "in", i)) {
			t.Fatalf("key %d is lost", i)
		}
		if filter.lacks(fmt.Append(nil, "out", i)) {
			ruledOut++
		}
	}
	if ruledOut < keys*9/10 {
		t.Errorf("only %d of %d other keys are ruled out", ruledOut, keys)
	}
}
