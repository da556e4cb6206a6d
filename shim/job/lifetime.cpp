#include "shim/job/lifetime.hpp"

#include <cstdio>

#include "shim/job/handshake.hpp"
#include "shim/job/parting.hpp"
#include "shim/job/report_file.hpp"
#include "shim/mpi/datatypes.hpp"
#include "shim/mpi/habits.hpp"
#include "shim/mpi/sizes.hpp"
#include "shim/p2p/engine.hpp"
#include "shim/record/recorder.hpp"

namespace compmpi::job {
namespace {

using p2p::engine;

std::atomic<bool> started{false};

int finish(MPI_Comm /*self*/, int /*keyval*/, void* /*value*/, void* /*extra*/) try {
  const Locked locked;
  const transfer::Job& job = engine->channel.job;
  engine->operations.close();
  engine->openings.close();
  if (job.may_take_collectives()) engine->channel.close();
  engine->channel.gpus.close();
  if (job.follows_messages() && job.settings.report) write_report(engine->channel);
  if (const std::unique_ptr<record::Recorder> recorder{std::exchange(record::recorder, nullptr)})
    recorder->finish();
  engine->communicators.clear();
  p2p::smallest_send = p2p::smallest_receive = p2p::smallest_collective =
      std::numeric_limits<std::size_t>::max();
  leave_together(job);
  MPI_Comm side = job.side;
  MPI_Group everyone = job.everyone;
  PMPI_Group_free(&everyone);
  return native.Comm_free(&side);
} catch (const std::exception& failure) {  // the other ranks would wait for this one
  std::fprintf(stderr, "compmpi: error: could not finish: %s\n", failure.what());
  return PMPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

}  // namespace

void notice_gpu_runtimes() {
  static std::atomic<bool> staging{false};
  if (!started || mpi::look_for_gpu_runtimes() == 0 || !engine->channel.gpus.may_need_staging() || staging)
    return;
  mpi::predefined_sizes.forget();
  engage();
  staging = true;
}

void start(const policy::Environment& environment) {
  engine = new p2p::Engine(handshake(environment));
  const transfer::Job& job = engine->channel.job;
  int threads = MPI_THREAD_SINGLE;
  PMPI_Query_thread(&threads);
  if (threads == MPI_THREAD_MULTIPLE) state_lock.enable();
  mpi::start_datatypes(job.settings.head_bytes);

  // MPI_Finalize deletes this attribute last, after the program's own, whose callbacks may still communicate.
  int keyval = MPI_KEYVAL_INVALID;
  PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, finish, &keyval, nullptr);
  PMPI_Comm_set_attr(MPI_COMM_SELF, keyval, nullptr);
  PMPI_Comm_free_keyval(&keyval);

  if (job.may_take_collectives()) mpi::habits.learn();
  if (job.may_compress()) p2p::smallest_receive = job.settings.head_bytes;
  if (job.settings.enable && !job.settings.trace_path.empty()) {
    record::recorder = new record::Recorder;
    record::intercept(wrappers);
  }
  started = true;
  notice_gpu_runtimes();
  if (!job.follows_messages()) return;
  p2p::smallest_send = job.settings.report ? 0 : job.settings.head_bytes;
  p2p::smallest_collective = job.settings.report ? 0 : job.settings.smallest_considered();
  engage();
}

}  // namespace compmpi::job
