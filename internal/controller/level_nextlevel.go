//go:build nextlevel

package controller

import (
	"highwater/internal/format"
	"highwater/internal/metadata"
)

func init() { upkeep[format.Latest] = (*draft).noteNewestEpoch }

// noteNewestEpoch has a record to write after every registration, so a rolling
// restart shows whether records wait for their level.
func (d *draft) noteNewestEpoch() {
	var newest int64
	for _, b := range d.image.Brokers() {
		newest = max(newest, b.Epoch)
	}
	if newest > d.image.NewestEpoch {
		d.addVisibly(metadata.Record{NextRecords: metadata.NextRecords{SetNewestEpoch: &newest}})
	}
}
