package controller

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/peer"
)

const maxRecoveryBackoff = time.Second

// logReport is how one replica's log ended. It holds while that broker has not
// restarted and the partition has had no leader.
type logReport struct {
	brokerEpoch int64
	leaderEpoch kafka.LeaderEpoch
	lastBatch   kafka.EpochEnd
}

type replicaID struct {
	partition kafka.PartitionID
	broker    int32
}

// awaitsComparison reports whether only its candidates' logs can give p a
// leader, and all of them are there to be asked.
func (p partition) awaitsComparison(im *metadata.Image) bool {
	if p.Leader != kafka.NoNode || len(p.ELR) > 0 {
		return false
	}
	asked := Contenders(p.Partition)
	return len(asked) > 0 && !slices.ContainsFunc(asked, func(id int32) bool { return !im.Broker(id).Active() })
}

// bystanders returns the live replicas that are no candidates. They are not
// awaited, but their logs are compared too.
func bystanders(im *metadata.Image, p *metadata.Partition) []int32 {
	return slices.DeleteFunc(without(p.Replicas, slices.Concat(p.Candidates, p.Offline)), func(id int32) bool {
		return !im.Broker(id).Active() || p.Unfit[id] != 0
	})
}

// electGreatestLogs decides every partition whose candidates have all reported.
func (d *draft) electGreatestLogs(reports map[replicaID]logReport) {
	for p := range partitions(d.image) {
		if !p.awaitsComparison(d.image) {
			continue
		}
		if winner, known := d.greatestLog(p, reports); known {
			next := successor{Partition: *p.Partition, minISR: p.minISR(d.image), cause: "no replica was known to be complete", lossy: true}
			next.leadAlone(winner, "elected the one with the most recent log, and records may be lost")
			d.change(p, next)
		}
	}
}

func (d *draft) greatestLog(p partition, reports map[replicaID]logReport) (winner int32, known bool) {
	greatest, asked := kafka.NoEpochEnd, Contenders(p.Partition)
	for _, id := range fittestFirst(p.Partition, p.Replicas) { // So a tie goes to the fittest, then the preferred.
		if !slices.Contains(asked, id) {
			continue
		}
		last, reported := d.reported(p, id, reports)
		if !reported {
			return kafka.NoNode, false
		}
		if cmp.Or(cmp.Compare(last.Epoch, greatest.Epoch), cmp.Compare(last.End, greatest.End)) > 0 {
			winner, greatest = id, last
		}
	}
	// A bystander wins only if it holds all of the best log and more. A later
	// epoch would not prove that: its tail may be one that was never committed.
	for _, id := range bystanders(d.image, p.Partition) {
		last, reported := d.reported(p, id, reports)
		if !reported {
			return kafka.NoNode, false
		}
		if last.End > greatest.End && (last.Epoch == greatest.Epoch || greatest.End == 0) {
			winner, greatest = id, last
		}
	}
	return winner, greatest != kafka.NoEpochEnd
}

// reported returns how a replica's log ends, if its report still holds.
func (d *draft) reported(p partition, id int32, reports map[replicaID]logReport) (kafka.EpochEnd, bool) {
	report, found := reports[replicaID{p.id(), id}]
	return report.lastBatch, found && report.brokerEpoch == d.image.Broker(id).Epoch && report.leaderEpoch == p.LeaderEpoch
}

// recoverLeaders compares candidates' logs whenever a partition awaits that.
func (t *tenure) recoverLeaders() {
	backoff := peer.Backoff{Max: maxRecoveryBackoff}
	for t.ctx.Err() == nil {
		im, replaced := t.store.Images().Watch()
		questions := make(map[int32][]partition)
		for p := range partitions(im) {
			if p.awaitsComparison(im) {
				for _, id := range slices.Concat(Contenders(p.Partition), bystanders(im, p.Partition)) {
					questions[id] = append(questions[id], p)
				}
			}
		}
		if len(questions) == 0 {
			backoff.Reset()
			select {
			case <-replaced:
			case <-t.ctx.Done():
			}
			continue
		}
		reports := t.gatherReports(im, questions)
		// Whatever this fails to decide is asked about again.
		_ = t.commit(t.ctx, func(d *draft) { d.electGreatestLogs(reports) })
		_ = backoff.Wait(t.ctx)
	}
}

func (t *tenure) gatherReports(im *metadata.Image, questions map[int32][]partition) map[replicaID]logReport {
	ctx, cancel := context.WithTimeout(t.ctx, t.settings.SessionTimeout)
	defer cancel()
	var (
		probes  sync.WaitGroup
		mu      sync.Mutex
		reports = make(map[replicaID]logReport)
	)
	for id, asked := range questions {
		b := im.Broker(id)
		logs := make([]peer.ProbedLog, len(asked))
		for i, p := range asked {
			logs[i] = peer.ProbedLog{Partition: p.name(), TopicID: p.topic.ID}
		}
		probes.Go(func() {
			answer, err := peer.Probe(ctx, t.dial, endpointOf(b), logs)
			if err != nil || answer.Incarnation != b.Incarnation {
				t.logger.Debug("a candidate did not say how its logs end", zap.Int32("broker", id), zap.Error(err))
				return
			}
			mu.Lock()
			defer mu.Unlock()
			for i, p := range asked {
				if last := answer.LastBatches[i]; last != kafka.NoEpochEnd {
					reports[replicaID{p.id(), id}] = logReport{b.Epoch, p.LeaderEpoch, last}
				}
			}
		})
	}
	probes.Wait()
	return reports
}

// Contenders returns the candidates whose logs decide who leads p. An offline
// one is left out if another has as good a claim to be complete. If none has,
// the only complete log may be on a disk that can be repaired, and p waits.
func Contenders(p *metadata.Partition) []int32 {
	online := without(p.Candidates, p.Offline)
	if len(online) < len(p.Candidates) && len(without(online, p.Behind)) == 0 {
		return nil
	}
	return online
}

func awaitsDisk(p *metadata.Partition) bool {
	return p.Leader == kafka.NoNode && len(p.ELR) == 0 && len(p.Candidates) > 0 && len(Contenders(p)) == 0
}
