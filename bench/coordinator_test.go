package main

import (
	"context"
	"testing"

	"highwater/test/proc"
)

func TestABrokerServesTheLoadsOfTheGroupRows(t *testing.T) {
	binary, remove, err := proc.Build()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(remove)
	millionOffsets := func(ctx context.Context, l lab) (float64, error) {
		return l.withCoordinator(ctx, 1, offsetsPerGroup, func(ctx context.Context, s *site) (float64, error) {
			return 0, s.commit(ctx, 0, manyGroups)
		})
	}
	for name, load := range map[string]func(context.Context, lab) (float64, error){
		"classic":  onLargeGroup(settleClassic),
		"newcomer": onLargeGroup(movedForNewcomer),
		"load":     millionOffsets,
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := load(t.Context(), lab{binary: binary}); err != nil {
				t.Fatal(err)
			}
		})
	}
}
