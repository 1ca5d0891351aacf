package peer

import (
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// BrokerDetails is what a registration says beyond Kafka's fields.
type BrokerDetails struct {
	Endpoint      Endpoint // where the broker takes the controller's requests
	DefaultMinISR int32
	// RaftID names its Raft store, and ResumedAt is the last index that this held
	// at its start. They show whether its storage is an old copy.
	RaftID, ResumedAt uint64
}

// SetBrokerDetails adds details to request.
func SetBrokerDetails(request *kmsg.BrokerRegistrationRequest, details BrokerDetails) {
	value := kbin.AppendCompactString(nil, details.Endpoint.Listener)
	value = kbin.AppendCompactString(value, details.Endpoint.Address)
	value = kbin.AppendInt32(value, details.DefaultMinISR)
	value = kbin.AppendInt64(value, int64(details.RaftID))
	request.UnknownTags.Set(brokerDetailsTag, kbin.AppendInt64(value, int64(details.ResumedAt)))
}

// ReadBrokerDetails returns what SetBrokerDetails added.
func ReadBrokerDetails(request *kmsg.BrokerRegistrationRequest) (BrokerDetails, error) {
	reader := kbin.Reader{Src: valueAt(&request.UnknownTags, brokerDetailsTag)}
	if reader.Src == nil {
		return BrokerDetails{}, errors.New("the registration is not a Highwater broker's")
	}
	details := BrokerDetails{
		Endpoint:      Endpoint{Listener: reader.CompactString(), Address: reader.CompactString()},
		DefaultMinISR: reader.Int32(),
		RaftID:        uint64(reader.Int64()),
		ResumedAt:     uint64(reader.Int64()),
	}
	if err := reader.Complete(); err != nil {
		return BrokerDetails{}, fmt.Errorf("the registration's details are malformed: %w", err)
	}
	return details, nil
}
