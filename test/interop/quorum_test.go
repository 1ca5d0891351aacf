package interop

import (
	"fmt"
	"strings"
	"testing"

	"highwater/test/proc"
)

func TestKafkasMetadataQuorumTool(t *testing.T) {
	t.Parallel()
	sh := newShell(t, proc.Layout{Combined: 3, Brokers: 1})
	directories := map[int32]string{}
	for _, node := range sh.cluster.Nodes {
		id, err := node.DirectoryID()
		must(t, err)
		directories[node.ID] = id
	}
	members := func(ids ...int32) string {
		var each []string
		for _, id := range ids {
			each = append(each, fmt.Sprintf(`\{"id": %d, "directoryId": "%s"[^}]*\}`, id, directories[id]))
		}
		return `\[` + strings.Join(each, ", ") + `\]`
	}
	remove := func(id int32) string {
		// An id may begin with a dash.
		return fmt.Sprintf("metadata-quorum remove-controller --controller-id %d --controller-directory-id=%s", id, directories[id])
	}
	const status = "metadata-quorum describe --status"
	third := sh.cluster.Node(3)

	sh.run(status).has(`ClusterId: \S{22}`, `LeaderId: [123]`, `HighWatermark: [1-9]\d*`,
		`CurrentVoters: `+members(1, 2, 3), `CurrentObservers: `+members(4), `.*"CONTROLLER://`+third.ControllerAddress+`".*`)
	sh.run("metadata-quorum describe --replication").has(
		`[123] \S{22} [1-9]\d* 0 \d+ \d+ Leader`, `[123] \S{22} [1-9]\d* \d+ \d+ \d+ Follower`, `4 `+directories[4]+` [1-9]\d* \d+ \d+ \d+ Observer`)

	sh.run(remove(3)).has(`Removed KRaft controller 3 with directory id ` + directories[3])
	sh.run(status).has(`CurrentVoters: `+members(1, 2), `CurrentObservers: `+members(3, 4))
	sh.fail(remove(3)).has(`.*VoterNotFoundException: .*`)

	var properties strings.Builder
	for key, value := range third.Settings {
		fmt.Fprintf(&properties, "%s=%s\n", key, value)
	}
	add := "metadata-quorum --command-config " + sh.file(properties.String()) + " add-controller"
	sh.run(add).has(`Added controller 3 with directory id ` + directories[3] + ` and endpoints: CONTROLLER://` + third.ControllerAddress)
	sh.fail(add).has(`.*DuplicateVoterException: .*`)

	// Without node 2, node 1 alone would be no majority of the two that are left.
	must(t, third.Terminate())
	sh.fail(remove(2)).has(`.*InvalidRequestException: .*`)
	sh.run(status).has(`CurrentVoters: ` + members(1, 2, 3))
}
