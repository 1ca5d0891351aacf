package peer

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kbin"

	"highwater/internal/kafka"
)

// ProbedLog names a log that the controller asks a broker about.
type ProbedLog struct {
	Partition kafka.TopicPartition
	TopicID   kafka.UUID
}

// ProbeAnswer is a broker's reply under KeyBrokerProbe.
type ProbeAnswer struct {
	Incarnation kafka.UUID
	// LastBatches holds, for each log asked about, its last batch's epoch and
	// its end. It is kafka.NoEpochEnd where the broker cannot tell.
	LastBatches []kafka.EpochEnd
}

// Probe asks the broker at an endpoint who it is and how its logs end, over a
// connection of its own.
func Probe(ctx context.Context, dial Dialer, to Endpoint, logs []ProbedLog) (ProbeAnswer, error) {
	client := NewClient(dial, "controller-probe")
	defer client.Close()
	return client.Probe(ctx, to, logs)
}

// Probe is the function of that name, over c's connection.
func (c *Client) Probe(ctx context.Context, to Endpoint, logs []ProbedLog) (ProbeAnswer, error) {
	body := kbin.AppendArrayLen(nil, len(logs))
	for _, log := range logs {
		body = kbin.AppendString(body, log.Partition.Topic)
		body = kbin.AppendInt32(body, log.Partition.Partition)
		body = kbin.AppendUuid(body, log.TopicID)
	}
	reply, err := c.Do(ctx, to, &Private{APIKey: KeyBrokerProbe, Body: body})
	if err != nil {
		return ProbeAnswer{}, err
	}
	reader := kbin.Reader{Src: reply.AppendTo(nil)}
	answer := ProbeAnswer{Incarnation: reader.Uuid()}
	for range logs {
		end := kafka.EpochEnd{Epoch: kafka.LeaderEpoch(reader.Int32()), End: kafka.Offset(reader.Int64())}
		answer.LastBatches = append(answer.LastBatches, end)
	}
	if err := reader.Complete(); err != nil {
		return ProbeAnswer{}, fmt.Errorf("the answer to a probe is malformed: %w", err)
	}
	return answer, nil
}

// AnswerProbe is the broker's half of Probe.
func AnswerProbe(request *Private, incarnation kafka.UUID, lastBatch func(ProbedLog) kafka.EpochEnd) (*Private, error) {
	if request.Version != 0 {
		return nil, fmt.Errorf("version %d of the probe is unknown", request.Version)
	}
	body := kbin.AppendUuid(nil, incarnation)
	reader := kbin.Reader{Src: request.Body}
	for range reader.ArrayLen() {
		log := ProbedLog{Partition: kafka.TopicPartition{Topic: reader.String(), Partition: reader.Int32()}, TopicID: reader.Uuid()}
		if !reader.Ok() {
			break
		}
		end := lastBatch(log)
		body = kbin.AppendInt64(kbin.AppendInt32(body, int32(end.Epoch)), int64(end.End))
	}
	if err := reader.Complete(); err != nil {
		return nil, fmt.Errorf("malformed probe: %w", err)
	}
	return &Private{APIKey: KeyBrokerProbe, Body: body}, nil
}
