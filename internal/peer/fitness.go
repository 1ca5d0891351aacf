package peer

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
)

// FitnessReport corrects what the metadata says of one of a broker's replicas.
type FitnessReport struct {
	Topic     kafka.UUID
	Partition int32
	Unfitness uint8 // a metadata.Unfitness
}

// SetFitnessReports adds reports, if there are any, to a heartbeat.
func SetFitnessReports(request *kmsg.BrokerHeartbeatRequest, reports []FitnessReport) {
	if len(reports) == 0 {
		return
	}
	var value []byte
	for _, r := range reports {
		value = append(kbin.AppendInt32(kbin.AppendUuid(value, r.Topic), r.Partition), r.Unfitness)
	}
	request.UnknownTags.Set(fitnessTag, value)
}

// FitnessReports returns what SetFitnessReports added.
func FitnessReports(request *kmsg.BrokerHeartbeatRequest) (reports []FitnessReport, err error) {
	reader := kbin.Reader{Src: valueAt(&request.UnknownTags, fitnessTag)}
	for len(reader.Src) > 0 && reader.Ok() {
		reports = append(reports, FitnessReport{Topic: reader.Uuid(), Partition: reader.Int32(), Unfitness: uint8(reader.Int8())})
	}
	if err := reader.Complete(); err != nil {
		return nil, fmt.Errorf("the heartbeat's reports on replicas are malformed: %w", err)
	}
	return reports, nil
}
