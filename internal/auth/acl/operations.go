package acl

import "github.com/twmb/franz-go/pkg/kmsg"

// The operations that requests need.
const (
	All             = kmsg.ACLOperationAll
	Read            = kmsg.ACLOperationRead
	Write           = kmsg.ACLOperationWrite
	Create          = kmsg.ACLOperationCreate
	Delete          = kmsg.ACLOperationDelete
	Alter           = kmsg.ACLOperationAlter
	Describe        = kmsg.ACLOperationDescribe
	ClusterAction   = kmsg.ACLOperationClusterAction
	DescribeConfigs = kmsg.ACLOperationDescribeConfigs
	AlterConfigs    = kmsg.ACLOperationAlterConfigs
	IdempotentWrite = kmsg.ACLOperationIdempotentWrite

	lastOperation = kmsg.ACLOperationDescribeTokens
)

// Operations has a bit for each operation, as replies do.
type Operations int32

const everything Operations = 1<<(lastOperation+1) - 1

// Has reports whether op is among them.
func (o Operations) Has(op kmsg.ACLOperation) bool { return o&(1<<op) != 0 }

// OperationsOn returns those that mean something for a kind of resource.
func OperationsOn(resource kmsg.ACLResourceType) Operations {
	const configs = 1<<DescribeConfigs | 1<<AlterConfigs
	switch resource {
	case Topic:
		return 1<<Read | 1<<Write | 1<<Create | 1<<Delete | 1<<Alter | 1<<Describe | configs
	case Group:
		return 1<<Read | 1<<Delete | 1<<Describe | configs
	case Cluster:
		return 1<<Create | 1<<Alter | 1<<Describe | 1<<ClusterAction | 1<<IdempotentWrite | configs
	case TransactionalID:
		return 1<<Write | 1<<Describe
	}
	return 0
}

// operations returns all that the rule speaks of. Only a permission implies others.
func (r *Rule) operations() Operations {
	own := Operations(1) << r.Operation
	switch {
	case r.Operation == All:
		return everything
	case r.Permission == Deny:
		return own
	case r.Operation == Read, r.Operation == Write, r.Operation == Delete, r.Operation == Alter:
		return own | 1<<Describe
	case r.Operation == AlterConfigs:
		return own | 1<<DescribeConfigs
	}
	return own
}
