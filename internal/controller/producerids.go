package controller

import (
	"context"
	"math"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
)

const producerIDBlockSize = 1000

// AllocateProducerIDs gives a broker a block of ids that nobody has had before.
func (c *Controller) AllocateProducerIDs(ctx context.Context, req *kmsg.AllocateProducerIDsRequest) *kmsg.AllocateProducerIDsResponse {
	var first int64
	err := c.serve(ctx, func(ctx context.Context, t *tenure) error {
		return t.commitOrRefuse(ctx, func(d *draft) (refusal error) {
			first, refusal = d.reserveProducerIDs(req.BrokerID, req.BrokerEpoch)
			return refusal
		})
	})
	resp := kmsg.NewPtrAllocateProducerIDsResponse()
	resp.Version, resp.ErrorCode, resp.ProducerIDStart = req.Version, kafka.ErrorCode(err), -1
	if err == nil {
		resp.ProducerIDStart, resp.ProducerIDLen = first, producerIDBlockSize
	}
	return resp
}

func (d *draft) reserveProducerIDs(broker int32, epoch int64) (first int64, err error) {
	if _, err := registered(d.image, broker, epoch); err != nil {
		return 0, err
	}
	first = d.image.NextProducerID
	if first > math.MaxInt64-producerIDBlockSize {
		return 0, kafka.Errorf(kerr.UnknownServerError, "the cluster has run out of producer ids")
	}
	d.add(metadata.Record{ReserveProducerIDs: new(first + producerIDBlockSize)})
	return first, nil
}
