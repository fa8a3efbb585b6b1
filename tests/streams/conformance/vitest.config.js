export default {
  test: {
    // The server refuses forks. The suite leaves subscriptions out by itself.
    testNamePattern: /^(?!Fork - )/,
    testTimeout: 30_000,
  },
};
