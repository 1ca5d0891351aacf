package formats

import (
	"testing"
	"time"
)

const firstRelease = "level1"

func TestTheFirstReleasesDirectoryOpensWholeAndWithoutAWarning(t *testing.T) {
	open(t, firstRelease, time.Second, nil, func(o opened) {
		o.findsEverything()
		// A file that is no longer understood might otherwise be rebuilt, unnoticed.
		for _, line := range o.logged.All() {
			t.Error(line.Message, line.ContextMap())
		}
	})
}

func TestTheFirstReleasesDirectoryOpensWholeFromItsRecordsAlone(t *testing.T) {
	derived := []string{".kafka_cleanshutdown", "recovery-point-offset-checkpoint", "*index", "*.snapshot"}
	open(t, firstRelease, time.Second, derived, opened.findsEverything)
}

func TestTheFirstReleasesDirectoryOpensTwentyYearsLater(t *testing.T) {
	open(t, firstRelease, 20*365*24*time.Hour, nil, func(o opened) {
		o.findsWhatNeverExpires()
		o.produce("payments", "later")
		o.want("payments, once the open transaction has timed out", o.values("payments", 2), []string{"committed", "later"})
	})
}

func (o opened) findsWhatNeverExpires() {
	o.findsTopics()
	o.findsOrders()
	o.findsPrices()
	o.findsSettings()
	o.findsUsers()
	o.findsACLs()
	o.findsQuotas()
}

func (o opened) findsEverything() {
	o.findsWhatNeverExpires()
	o.findsOffsets()
	o.findsClassicGroup()
	o.findsConsumerGroup()
	o.findsProducers()
	o.findsTransactions()
}
