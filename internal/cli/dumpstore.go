package cli

import (
	"errors"
	"fmt"

	"highwater/internal/metadata"
	"highwater/internal/quorum"
)

// examineStore also replays the metadata, as a start would.
func (d *dump) examineStore(path string) error {
	head, steps, err := quorum.Examine(path)
	switch {
	case errors.Is(err, quorum.ErrInUse):
		return fmt.Errorf("%s is %w; stop the node first, or ask it with `broker status`", path, err)
	case err != nil && !errors.Is(err, quorum.ErrDamaged):
		return fmt.Errorf("cannot read %s: %w", path, err)
	}
	d.File(path)
	if err == nil || head.Saves > 0 {
		d.detail("head", fact{"cluster_id", head.ClusterID}, fact{"node_id", head.NodeID}, fact{"term", head.Term},
			fact{"commit_index", head.Commit}, fact{"snapshot_index", head.SnapshotIndex}, fact{"last_index", head.LastIndex})
	}
	replayed := metadata.NewStore()
	for _, step := range steps {
		if err := d.Err(); err != nil {
			return err
		}
		replay := replayed.Apply
		if step.Snapshot {
			replay = replayed.Restore
		}
		if err := replay(step.Index, step.Data); err != nil {
			d.damage(fact{"index", step.Index}, fact{"reason", err.Error()})
			break
		}
		d.showStep(step, step.Index <= head.Commit)
	}
	if err != nil {
		d.damage(fact{"reason", err.Error()}) // Which names the page or the entry.
	}
	return nil
}

func (d *dump) showStep(step quorum.Step, committed bool) {
	entry, _ := metadata.Decode(step.Data) // It was replayed, so it fails only if it is empty.
	d.recordCount += int64(len(entry.Records))
	facts := []fact{{"index", step.Index}, {"term", step.Term}, {"committed", committed}, {"records", len(entry.Records)}}
	if step.Membership != nil {
		facts = append(facts, fact{"membership", step.Membership})
	}
	d.detail(map[bool]string{true: "snapshot", false: "entry"}[step.Snapshot], facts...)
	if d.records {
		for _, r := range entry.Records {
			d.print("record", fact{"index", step.Index}, fact{"value", r.WithoutSecrets()})
		}
	}
}
