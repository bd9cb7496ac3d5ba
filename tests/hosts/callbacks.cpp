// A library that calls back into its host from a parallel loop.
#include <spdag/spdag.hpp>

extern "C" void for_each(int count, void (*body)(int)) {
  spdag::parallel_for(0, count, [body](int i) { spdag::on_thread_stack([=] { body(i); }); });
}

#if __has_include(<jni.h>)
#include <jni.h>

// NOLINTNEXTLINE(readability-identifier-naming): JNI dictates the name.
extern "C" JNIEXPORT void JNICALL Java_Callbacks_forEach(JNIEnv* caller, jclass /*owner*/, jint count, jobject body) {
  JavaVM* machine = nullptr;
  caller->GetJavaVM(&machine);
  jobject shared = caller->NewGlobalRef(body);
  jmethodID accept = caller->GetMethodID(caller->GetObjectClass(body), "accept", "(I)V");
  spdag::parallel_for(0, count, [&](jint i) {
    spdag::on_thread_stack([&] {
      void* own = nullptr;
      if (machine->AttachCurrentThreadAsDaemon(&own, nullptr) != JNI_OK) std::abort();
      static_cast<JNIEnv*>(own)->CallVoidMethod(shared, accept, i);
      if (static_cast<JNIEnv*>(own)->ExceptionCheck() != 0) static_cast<JNIEnv*>(own)->ExceptionDescribe();
    });
  });
  caller->DeleteGlobalRef(shared);
}
#endif
