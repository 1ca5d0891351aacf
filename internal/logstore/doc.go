// Package logstore keeps one partition's log on disk, in Kafka's file formats.
//
// The .log files are the only truth. Indexes, the epoch file and producer
// snapshots are hints: each is checked before it is used, and rebuilt if wrong.
// What was synced survives a power cut; of the rest, a prefix does. Damage
// below the recovery point is never cut away: it becomes a hole, which Damage
// reports and reads refuse, and the rest of the log stays in service.
//
// A new segment is named for the offset at which the previous one ends, so a
// segment that has lost whole batches shows as a hole in the chain. Compaction
// keeps that true by keeping the header of each segment's last batch.
//
// A Log is safe for concurrent use. Locks are taken in the order syncLock,
// writeLock, mu. Readers take only mu, which is never held across I/O: they
// work on a view, and start again if a truncation, a removal or a swap
// overtook them.
//
// Where to find what:
//
//	the log       log, env, bounds, view, failure, errors
//	files         segment, scanner, index, indexing, seek, handles, files, listing
//	writing       append, together, follow, roll, space
//	reading       read, region, recent, timesearch
//	syncing       sync, settle, maintain, parent, topicid
//	opening       create, open, recovery, resume
//	removing      truncate, reset, retention
//	epochs        epochs, epochcache
//	producers     ledger, snapshots, crowd, transactions, aborts, abortindex
//	compaction    backlog, cleaning, rewrite, replacement, swap, reseal, purged
//	damage        damage, damagemark, mapholes, lostepochs, survey, surveyresume
//	finding it    inquest at a start, scrub in the background, doubt after a read
//	offline tool  examine, examineindex
package logstore
