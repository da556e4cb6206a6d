#include "shim/job/report_file.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "policy/report.hpp"

namespace compmpi::job {

std::string settle_report_path(std::string& path) {
  if (path.empty()) return {};
  const std::string given = path;
  std::error_code ignored;
  path = std::filesystem::absolute(path, ignored);  // the program may change its directory
  const bool existed = access(path.c_str(), F_OK) == 0;
  if (!std::ofstream(path, std::ios::app))
    return "COMPMPI_REPORT=" + given + " cannot be written: " + std::strerror(errno);
  if (!existed) std::remove(path.c_str());
  return {};
}

void write_report(const transfer::Channel& channel) {
  const transfer::Job& job = channel.job;
  policy::Statistics total;
  native.Allreduce(&channel.statistics, &total, sizeof(total) / sizeof(std::int64_t), MPI_INT64_T, MPI_SUM,
                   job.side);
  if (job.rank != 0) return;
  const std::string& path = job.settings.report_path;
  const policy::Setup setup{job.ranks, job.link_ns_per_byte, job.settings.smallest_considered()};
  if (path.empty()) {
    std::fputs(policy::report_table(total, setup).c_str(), stderr);
  } else if (!(std::ofstream(path) << policy::report_json(total, setup) << std::flush)) {
    std::fprintf(stderr, "compmpi: warning: the report was not written to %s: %s\n", path.c_str(),
                 std::strerror(errno));
  }
}

}  // namespace compmpi::job
