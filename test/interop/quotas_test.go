package interop

import (
	"testing"

	"highwater/test/proc"
)

func TestKafkasConfigsToolSetsClientQuotas(t *testing.T) {
	t.Parallel()
	sh := newShell(t, proc.Layout{Combined: 3})
	sh.run("configs --client loader --alter --add-config producer_byte_rate=1048576,consumer_byte_rate=2097152").
		has(`Completed updating config for client loader\.`)
	sh.run("configs --client-defaults --alter --add-config producer_byte_rate=4096")
	sh.run("configs --user-defaults --alter --add-config request_percentage=200")
	sh.run("configs --user ada --client loader --alter --add-config controller_mutation_rate=10")
	sh.fail("configs --client loader --alter --add-config producer_byte_rate=-1").has(`.*InvalidRequestException: .*producer_byte_rate.*`)

	sh.run("configs --client loader --alter --delete-config consumer_byte_rate")
	sh.run("configs --entity-type clients --describe").has(
		`Quota configs for client-id 'loader' are producer_byte_rate=1048576\.0`,
		`Quota configs for the default client-id are producer_byte_rate=4096\.0`)
	sh.run("configs --user-defaults --describe").is("Quota configs for the default user-principal are request_percentage=200.0")
	sh.run("configs --user ada --client loader --describe").
		is("Quota configs for user-principal 'ada', client-id 'loader' are controller_mutation_rate=10.0")
}
