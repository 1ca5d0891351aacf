package interop

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// The decoder prints this for a record that it understands, and an error for any other.
var decodedLine = regexp.MustCompile(` key: \{"type":"\d+","data":\{.*\}\} payload: (<DELETE>|\{"version":"\d+","data":\{.*\}\})$`)

func TestKafkasDumpToolDecodesOurGroups(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	helper := franz{inTheClear(c)}
	for _, protocol := range bothProtocols {
		story := newGroupStory(t, c, helper, "dumped", protocol)
		must(t, helper.createTopic(patiently(t), newTopic{story.topic, sharedPartitions, 1}))
		m := story.join(t, story.live())
		story.produceRound(t)
		story.expectRound(t, story.live(), exactlyOnce, m)
		must(t, m.leave(patiently(t)))
		must(t, helper.with(func(c *kgo.Client) error {
			_, err := kadm.NewClient(c).DeleteGroup(patiently(t), story.live())
			return err
		}))
	}
	must(t, c.Nodes[0].Terminate())
	segments, err := c.Nodes[0].PartitionFiles("__consumer_offsets", 0, ".log")
	must(t, err)

	d := dumpCleanly(t, segments, "--offsets-decoder")
	if d.count(decodedLine) != d.count(recordLine) {
		t.Errorf("some records were not decoded:\n%s", strings.Join(d, "\n"))
	}
	decoded := printout{t, "dump-log --offsets-decoder", d}
	for _, want := range []struct {
		recordType   int
		group, value string
	}{
		{1, "classic", `"offset":10,`},
		{2, "classic", `"protocolType":"consumer",.*"clientId":"kgo","clientHost":"/127.0.0.1",.*"sessionTimeout":` + fmt.Sprint(sessionMs, ",")},
		{1, "consumer", `"offset":10,`},
		{3, "consumer", `"epoch":[1-9]`},
		{5, "consumer", `"clientId":"kgo","clientHost":"/127.0.0.1","subscribedTopicNames":\["dumped-consumer"\]`},
		{6, "consumer", `"assignmentEpoch":[1-9]`},
		{7, "consumer", `"partitions":\[0,1,2,3\]`},
		{8, "consumer", `"assignedPartitions":\[\{"topicId":"\S{22}","partitions":\[0,1,2,3\]`},
	} {
		key := fmt.Sprintf(`.* key: \{"type":"%d","data":\{"group(Id)?":"dumped-%s-live".* payload: `, want.recordType, want.group)
		decoded.has(key+".*"+want.value+".*", key+"<DELETE>")
	}
}
