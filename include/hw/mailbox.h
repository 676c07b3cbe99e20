/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The protocol between the host and the firmware.
 *
 * The host pushes requests onto one ring and rings the doorbell; the firmware
 * pushes replies onto the other and fires NPU_IRQ_MAILBOX. Every request gets
 * exactly one reply, with the same type, queue and id, and the firmware sends
 * nothing else. So neither ring can fill while the host keeps at most
 * NPU_RING_SLOTS requests unanswered: NPU_MAX_JOBS jobs, and as many others.
 *
 * Requests are read in order. Replies come in the order in which things end,
 * which for the jobs of one queue is the order of their submission.
 */
#ifndef NPU_HW_MAILBOX_H
#define NPU_HW_MAILBOX_H

#include "core.h"
#include "firmware.h"

#define NPU_MAX_QUEUES		128
#define NPU_MAX_QUEUE_JOBS	4	/* unanswered, on one queue */
#define NPU_MAX_JOBS		(NPU_MAX_QUEUES * NPU_MAX_QUEUE_JOBS)
#define NPU_RING_SLOTS		1024
#define NPU_MESSAGE_WORDS	24
#define NPU_LOG_SIZE		0x4000

enum npu_message_type {
	/* Agrees on the protocol. Until it has, all else is NPU_REPLY_INVALID. */
	NPU_MSG_HELLO = 1,
	/*
	 * Runs a job after the earlier ones of its queue, and is answered when
	 * the job has ended. A job that does not end as NPU_REPLY_OK stops its
	 * queue: the later jobs, whether held, in the ring or yet to be sent,
	 * are NPU_REPLY_CANCELLED, up to one with NPU_SUBMIT_RESTART_QUEUE.
	 */
	NPU_MSG_SUBMIT = 2,
	/*
	 * Stops a queue and ends all its jobs: NPU_REPLY_ABORTED for one that
	 * had begun, and NPU_REPLY_CANCELLED for the others. It is answered
	 * after they are, and so not while hung engines hold one. It has no
	 * payload. Send no other request for the queue until it is answered.
	 */
	NPU_MSG_ABORT_QUEUE = 3,
	/*
	 * Once it is answered, the device uses no page-table entry of the
	 * address space that it read before the request. It does not wait for a
	 * running job, which faults if it goes on to touch an unmapped page.
	 */
	NPU_MSG_INVALIDATE = 4,
	/*
	 * Takes whatever job is running off the engines, even if they hang. The
	 * job is answered first, as NPU_REPLY_ABORTED. Other queues lose
	 * nothing. It has no payload. Send one at a time.
	 */
	NPU_MSG_RESET_ENGINES = 5,
};

/* Treat a status that is not listed here as a failure. */
enum npu_reply_status {
	NPU_REPLY_OK = 0,
	NPU_REPLY_FAULT = 1,		/* the report has the cause */
	NPU_REPLY_ABORTED = 2,		/* ended on request after it had begun */
	NPU_REPLY_CANCELLED = 3,	/* never began */
	NPU_REPLY_INVALID = 4,		/* broke this protocol; had no effect */
	NPU_REPLY_INCOMPATIBLE = 5,	/* a hello with another major */
};

/* Not a status: marks a state of the job unit that the firmware does not know. */
#define NPU_REPLY_HARDWARE_STATE	0x80000000u

enum npu_job_priority {
	NPU_JOB_PRIORITY_LOW = 0,
	NPU_JOB_PRIORITY_NORMAL = 1,
	NPU_JOB_PRIORITY_HIGH = 2,
	NPU_JOB_PRIORITY_COUNT = 3,
};

/**
 * struct npu_msg_hello - payload of NPU_MSG_HELLO and of its reply
 * @major: the sender's NPU_PROTOCOL_MAJOR
 * @minor: the sender's NPU_PROTOCOL_MINOR
 * @features: NPU_FW_FEATURE_* that the host wants; in the reply, that it gets
 * @time_slice_us: zero for the default; in the reply, the one in force
 */
struct npu_msg_hello {
	__u16 major;
	__u16 minor;
	__u32 features;
	__u32 time_slice_us;
};

/*
 * Run this job even if an earlier one stopped the queue. Set it on the first
 * job of each new queue, as an earlier queue may have had the same number.
 */
#define NPU_SUBMIT_RESTART_QUEUE	0x1u

/**
 * struct npu_msg_submit - payload of NPU_MSG_SUBMIT
 * @space: names the address space, and thereby the client. It is not zero, and
 *	   the host never uses a name again: SRAM and the TLB are cleared
 *	   exactly when it differs from that of the previous job.
 * @priority: enum npu_job_priority
 * @flags: NPU_SUBMIT_*
 * @job: the job. If its save area is zero, it is never preempted.
 */
struct npu_msg_submit {
	__u64 space;
	__u32 priority;
	__u32 flags;
	struct npu_job_descriptor job;
};

/**
 * struct npu_msg_invalidate - payload of NPU_MSG_INVALIDATE
 * @space: as in struct npu_msg_submit
 */
struct npu_msg_invalidate {
	__u64 space;
};

/**
 * struct npu_message - a request or a reply; zero it before filling it in
 * @type: enum npu_message_type
 * @queue: below NPU_MAX_QUEUES, for the types that concern a queue
 * @id: the host's own name for the request or the job
 * @status: enum npu_reply_status in a reply, zero in a request
 * @checksum: set by npu_ring_push()
 * @hello: NPU_MSG_HELLO and its reply
 * @submit: NPU_MSG_SUBMIT
 * @report: the reply to NPU_MSG_SUBMIT
 * @invalidate: NPU_MSG_INVALIDATE
 */
struct npu_message {
	__u16 type;
	__u16 queue;
	__u32 id;
	__u32 status;
	__u32 checksum;
	union {
		/* private: fixes the size */
		__u32 payload[NPU_MESSAGE_WORDS - 4];
		/* public: */
		struct npu_msg_hello hello;
		struct npu_msg_submit submit;
		struct npu_job_report report;
		struct npu_msg_invalidate invalidate;
	};
};

/**
 * struct npu_ring - messages in one direction
 * @head: messages ever pushed, modulo 2^32; written by the producer
 * @tail: messages ever popped, modulo 2^32; written by the consumer
 * @slots: message number n is in slot n % NPU_RING_SLOTS
 *
 * Each side keeps its own count in private memory and only publishes it here,
 * so that the other side cannot make it lose its place.
 */
struct npu_ring {
	__u32 head;
	/* private: one cache line for each side */
	__u32 head_padding[15];
	/* public: */
	__u32 tail;
	/* private: */
	__u32 tail_padding[15];
	/* public: */
	__u32 slots[NPU_RING_SLOTS][NPU_MESSAGE_WORDS];
};

/**
 * struct npu_shared - the buffer behind the core's window; zero it before a boot
 * @ping: the heartbeat: the host writes a new value and rings the doorbell
 * @pong: the firmware copies @ping here, and sends no interrupt for it
 * @log_head: bytes ever written to @log, modulo 2^32
 * @reserved: zero
 * @requests: from the host
 * @replies: from the firmware
 * @log: lines of text, byte n at n % NPU_LOG_SIZE; new ones overwrite the oldest
 */
struct npu_shared {
	__u32 ping;
	__u32 pong;
	__u32 log_head;
	__u32 reserved[13];
	struct npu_ring requests;
	struct npu_ring replies;
	char log[NPU_LOG_SIZE];
};

NPU_STATIC_ASSERT(sizeof(struct npu_message) == 4 * NPU_MESSAGE_WORDS, "message layout");
NPU_STATIC_ASSERT(sizeof(struct npu_shared) == 213312, "shared buffer layout");
NPU_STATIC_ASSERT(NPU_RING_SLOTS >= 2 * NPU_MAX_JOBS, "room for control messages");

enum npu_ring_result {
	NPU_RING_OK = 0,
	NPU_RING_EMPTY = 1,
	NPU_RING_FULL = 2,
	/* A count or a checksum is wrong. Only a reset mends the ring. */
	NPU_RING_CORRUPT = 3,
};

/* A message as the words that cross the bus. */
union npu_message_words {
	struct npu_message message;
	__u32 words[NPU_MESSAGE_WORDS];
};

/*
 * FNV-1a over words, the checksum's own taken as zero. It starts from the
 * message's @number, so that one left from the ring's previous lap fails too.
 */
static inline __u32 npu_message_checksum(union npu_message_words *copy, __u32 number)
{
	__u32 sum = 0x811c9dc5u ^ number;
	unsigned int i;

	copy->message.checksum = 0;
	for (i = 0; i < NPU_MESSAGE_WORDS; i++)
		sum = (sum ^ copy->words[i]) * 0x01000193u;
	return sum;
}

/* Appends @message. @head is the producer's own count, zero at boot. */
static inline enum npu_ring_result npu_ring_push(struct npu_ring *ring, __u32 *head,
						 const struct npu_message *message)
{
	__u32 used = *head - npu_load_acquire(&ring->tail);
	__u32 *slot = ring->slots[*head % NPU_RING_SLOTS];
	union npu_message_words copy;
	unsigned int i;

	if (used >= NPU_RING_SLOTS)
		return used == NPU_RING_SLOTS ? NPU_RING_FULL : NPU_RING_CORRUPT;

	copy.message = *message;
	copy.message.checksum = npu_message_checksum(&copy, *head);
	for (i = 0; i < NPU_MESSAGE_WORDS; i++)
		slot[i] = copy.words[i];
	npu_store_release(&ring->head, ++*head);
	return NPU_RING_OK;
}

/*
 * Takes the oldest message. @tail is the consumer's own count, zero at boot.
 * The caller gets a private copy, and must still check each field that it uses.
 */
static inline enum npu_ring_result npu_ring_pop(struct npu_ring *ring, __u32 *tail,
						struct npu_message *message)
{
	__u32 used = npu_load_acquire(&ring->head) - *tail;
	const __u32 *slot = ring->slots[*tail % NPU_RING_SLOTS];
	union npu_message_words copy;
	unsigned int i;
	__u32 checksum;

	if (!used)
		return NPU_RING_EMPTY;
	if (used > NPU_RING_SLOTS)
		return NPU_RING_CORRUPT;

	for (i = 0; i < NPU_MESSAGE_WORDS; i++)
		copy.words[i] = npu_load_acquire(&slot[i]);
	checksum = copy.message.checksum;
	if (checksum != npu_message_checksum(&copy, *tail))
		return NPU_RING_CORRUPT;

	*message = copy.message;
	npu_store_release(&ring->tail, ++*tail);
	return NPU_RING_OK;
}

/*
 * Copies the newest text of the log, oldest first, to @text, which has room for
 * NPU_LOG_SIZE bytes. Returns their number. They are untrusted and unterminated.
 */
static inline __u32 npu_log_copy(const struct npu_shared *shared, char *text)
{
	__u32 head = npu_load_acquire(&shared->log_head);
	__u32 size = head < NPU_LOG_SIZE ? head : NPU_LOG_SIZE;
	__u32 i;

	for (i = 0; i < size; i++)
		text[i] = shared->log[(head - size + i) % NPU_LOG_SIZE];
	return size;
}

#endif /* NPU_HW_MAILBOX_H */
