package status

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// Any graph, even one with rings, has each shape and arrow drawn once, and no box on another.
func TestDrawingsOfRandomGraphs(t *testing.T) {
	for seed := range uint64(200) {
		random, rings := rand.New(rand.NewPCG(seed, 0)), seed%4 == 0
		shapes := make([]*shape, 1+random.IntN(20))
		for i := range shapes {
			shapes[i] = &shape{}
		}
		for range random.IntN(25) {
			if from, to := random.IntN(len(shapes)), random.IntN(len(shapes)); from < to || rings {
				shapes[from].pointAt(shapes[to])
			}
		}
		random.Shuffle(len(shapes), func(i, j int) { shapes[i], shapes[j] = shapes[j], shapes[i] })
		for _, d := range draw(shapes) {
			if fault := faultOf(d, shapes, rings); fault != "" {
				t.Errorf("seed %d, %s: %s", seed, d.Class, fault)
			}
		}
	}
}

func faultOf(d *drawing, shapes []*shape, rings bool) string {
	arrows := 0
	for i, a := range d.Boxes {
		arrows += len(a.below)
		for j, b := range d.Boxes {
			flows := a.X < b.X || d.Class == "stack" && a.Y < b.Y
			switch {
			case a.X < 0 || a.X+a.Width > d.Width || a.Y+a.Height > d.Height:
				return "a box is outside"
			case i != j && (a.shape == b.shape || a.X == b.X && a.Y == b.Y):
				return "two boxes coincide"
			case !rings && !flows && slices.Contains(a.below, b.shape):
				return "an arrow points back"
			}
		}
	}
	if len(d.Boxes) != len(shapes) || len(d.Arrows) != arrows {
		return "something is missing"
	}
	return ""
}
